"""The DECIMA-8 v0.2 contract as types and codecs. No tile arithmetic lives here."""
