"""The constants of the method that no setting changes. Every engine reads them from here."""

SPAN = 128  # units between a window's low and high quantile
TAIL_SHIFT = 5  # each quantile leaves out 1/32 of the pixels
SCALE_STRIDE = 4  # and is taken on every fourth row and column
MATCH_RANGE = 128  # matching and the guide saturate at this many units either way
VOTE_RANGE = 512  # votes saturate here, so that a fire in a source patch is not copied
COARSE_RANGE = 128  # coarse levels saturate here, or a speck near the hole would become its rim there

MEND_FALLOFF = 8  # a good pixel's weight in the small-defect filter falls by this with each step

ALIGN_STRIDE = (2, 4)  # rows and columns at which the bands' gradients are compared
ALIGN_STEP = 8  # units of gradient to one step of its 3-bit form
ALIGN_LEVELS = 3
ALIGN_BIAS = 512  # each pixel of shift costs this fraction of the agreement

NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1))
GAMMA = 80  # γ of Eq 10, in pixels of the finest level: an eighth of 640
NEIGHBOUR_SIGMA = 2.0  # σ of Eq 11
LATTICE_REACH = 6.0  # pixels from a lattice point at which the regularity cost reaches 1
STRUCTURE_REACH = 32  # pixels of the finest level from a line at which the structure cost reaches 1

SLOPE_RIDGE = 384  # added to the guide's energy, so that a flat guide transfers nothing
SLOPE_RANGE = 2
WEIGHT_FLOOR = 1 / 63  # of an edge that the guide cuts, beside one where the guide is flat
EDGE_RANGE = 32  # a step of the guide cuts fully at this many units

# The blend over time
WITNESSES = 32  # good tiles around a cluster, which show how the scene has changed
HALVINGS = 4  # where nothing has, a new fill gets 2⁻⁴ of the say
CALM = 2  # units of change in the target that double its say, as does each doubling of them
GUIDE_CALM = 4  # and in the guide
UNREST_WEIGHT = 4  # of a change among the witnesses, beside one in the fill itself
GUIDE_NOISE = 3  # the guide may change by so many times what it does at the witnesses

# The tables that carry the priors
LABELS = 16
SKELETON = LABELS - 1  # the label of the patches on an edge
LABEL_SAMPLES = 32  # sources listed for each label
LATTICE_VECTORS = 8
LINES = 16
