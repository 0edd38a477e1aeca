"""The commands submit, report and compare. The rankbench program starts them."""
