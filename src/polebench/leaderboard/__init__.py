"""The leaderboard: submitting, checking, repeating and publishing its entries."""
