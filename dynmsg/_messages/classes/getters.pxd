from dynmsg._messages.storage.core cimport State
from dynmsg._messages.storage.fields cimport ScalarField
