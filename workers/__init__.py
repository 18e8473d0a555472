"""The rq side: it folds events into state, then makes GitHub and CI match that state."""
