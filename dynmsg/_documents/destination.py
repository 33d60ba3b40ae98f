from dynmsg._documents.saving.staging import write_several as write_several
