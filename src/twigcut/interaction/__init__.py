"""A simulated user, whose strokes, clicks and boxes serve training and the robot."""
