"""Pictures and the HTML report."""

PICTURE_SUFFIXES = (".svg", ".png", ".pdf")
