from dynmsg._messages.storage cimport core
