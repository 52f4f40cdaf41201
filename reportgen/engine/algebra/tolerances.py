"""How small a figure must be to count as rounding error. Each is a share of the size named."""

# Of a stored value. Spreadsheets and R write doubles with 15 digits.
DOUBLE_ROUNDING = 4e-15
SINGLE_ROUNDING = 1.2e-7

# Of a centred column's length: what factoring many blocks can add.
FACTOR_ROUNDING = 2e-13

# Of the sizes of the terms in a sum: what is left when they cancel exactly.
CANCELLATION = 1e-12

# Of the figure that it is compared with: too small to have a sign, or to be worth showing.
NEGLIGIBLE = 1e-9

# Of a quantity's length: with more than this along a direction that a refit has lost, it is lost too.
LOST_DIRECTION = 1e-4

# Of a quantity's standard error: with more than this from a row of leverage 1, it rests on that row.
RESTS_ON_ROW = 1e-5

# Of the full fit's information: a subset of the rows with less in some direction does not determine it.
NO_INFORMATION = 1e-11

# Of an extra column's sum of squares: with less than this left, a fit already spans it.
SPANNED = 1e-9

# Of the classical variance: a sandwich estimate below this is singular.
SINGULAR_VARIANCE = 1e-10

# Of a unit vector: exact relations that differ by less are the same relation.
SAME_RELATION = 1e-7

# The least p-value that still tells one test from another.
SMALLEST_P = 1e-300
