"""Request bodies. They check types; the library checks values and explains what is wrong."""
