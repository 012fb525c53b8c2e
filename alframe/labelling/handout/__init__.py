"""The rows to label, in three forms: a sheet, a page, and tasks for Label Studio."""
