"""One definition for each family. The examples are those of Kotekal, section 4."""
