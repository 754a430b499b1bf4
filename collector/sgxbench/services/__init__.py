"""What a user does. It alone joins the store to the analysis, and every face calls it."""
