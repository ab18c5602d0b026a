"""Users' files. A reader gives what the file holds, with its ids, or says what is wrong."""
