"""Times builds on two cores beside their floors, the stock stack and the last release."""
