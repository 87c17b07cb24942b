"""Jobs on n-best lists: rescoring, tuning and evaluation."""
