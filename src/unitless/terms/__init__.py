"""From columns to numeric terms: levels, dates and missing values."""
