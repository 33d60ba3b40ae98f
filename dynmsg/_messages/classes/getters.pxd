from dynmsg._compiled cimport object_primitives
from dynmsg._messages.storage.core cimport State
from dynmsg._messages.storage.fields cimport ScalarField
