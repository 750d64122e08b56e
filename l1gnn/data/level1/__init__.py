"""CMS Level-1 tracks: their word, their links, their files, and a tracking response."""
