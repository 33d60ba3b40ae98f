from dynmsg._messages.content cimport fold
from dynmsg._messages.storage cimport core
