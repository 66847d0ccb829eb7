"""Serve a `tracefs.vfs.Filesystem` through FUSE. `mount.Mount` is the way in."""
