tunefleet_subfolders()
