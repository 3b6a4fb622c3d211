"""A module for each file format. Those that hold tables offer `read_table(file)`."""
