"""Writing a document: plan where each file goes, stage them all in one transaction, and publish."""
