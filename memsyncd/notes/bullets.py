"""How a list item begins, as parts of regular expressions."""

SIGN = "(?:[-*+]|•)"
NUMBER = r"\d{1,9}[.)]"
MARKER = f"(?:{SIGN}|{NUMBER})"
