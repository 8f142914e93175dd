tunefleet_table_entry(device host HostFinder)
