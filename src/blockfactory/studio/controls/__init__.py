"""What the controls of the recipes view show, and how each one changes a draft."""
