"""MaxMatch (Dahlmeier and Ng, 2012): score a correction by the reading of its edits that agrees best with the gold."""
