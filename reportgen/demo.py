"""The built-in example: ten monthly changes, with one input and its near copy."""

FORMULA = "vasant ~ nakshatra + chandana"
TEN_MONTHS = {
    "month": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
    "nakshatra": [1.0, 6.0, -4.0, 11.0, 1.0, -9.0, 6.0, 1.0, -4.0, 1.0],
    "chandana": [1.0, 5.95, -3.95, 11.05, 0.95, -9.0, 5.95, 1.05, -4.05, 1.05],
    "vasant": [3.0, 18.5, 2.5, 17.0, -3.0, -13.0, 6.5, -1.0, -7.5, -3.0],
}
