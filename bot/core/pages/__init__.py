"""What the pages under `/r/` show. The workers store it, so that viewing a page needs no call to GitHub or CI."""
