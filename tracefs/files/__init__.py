"""The files of the tracing directory, one module per family. None knows about FUSE."""
