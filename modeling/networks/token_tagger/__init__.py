"""The Vietnamese paper's taggers, which mark errors and suggest nothing."""
