"""The accessibility tree, read over AT-SPI by a process of its own."""
