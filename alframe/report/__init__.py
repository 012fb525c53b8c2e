"""Every sentence, plot and page about a result. It reads results, and computes none."""
