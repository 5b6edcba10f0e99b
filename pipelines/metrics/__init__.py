"""Every scorer. None needs torch."""
