"""What the paper reports for the machine of Fig. 2."""

# Read off Fig. 2 by a model, to about 1% of an axis.
EPOCHS = (0, 1, 5, 25, 50, 100, 200)
P_HAT = (1, 0.355, 0.232, 0.158, 0.138, 0.126, 0.122)
W2 = (0.1, 0.3, 1.15, 3.26, 4.88, 6.55, 7.33)
L_HAT_PEAK, L_HAT_SPREAD = 21, 6.5  # a histogram's peak and standard deviation
S_HAT_PEAK, S_HAT_SPREAD = 255, 21

# Printed.
L_HAT, S_HAT, FINAL_P_HAT = 20, 240, 0.1  # main text
FINAL_W2 = 7  # supplement III.F
PIXELS_TO_MAXIMUM = 7  # caption of Fig. 4
BITS_PER_PIXEL = 0.1  # supplement II.B
RESCALED = {  # supplement III.G-H; each threshold is taken less its unit's mean input
    "g_tilde": -0.48,
    "g_tilde_spread": 0.40,
    "theta_tilde": 0.33,
    "theta_tilde_spread": 1.11,
}
