tunefleet_table_entry(backends opencl OpenOpenClContext PRIVATE tunefleet::pocl)
