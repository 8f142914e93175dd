tunefleet_table_entry(device hip HipFinder)
