"""What each tool's failures look like. The first rule that matches a line wins."""

from bot.core.triage.rules import checkers, errors, runners, wrappers

RULES = (*runners.RULES, *checkers.RULES, *wrappers.RULES, *runners.GUESSES, *errors.RULES)
