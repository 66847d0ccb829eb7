"""`tracefs export`: from the text of a trace to a timeline."""
