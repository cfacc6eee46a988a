import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The command sets this before it imports OpenCV, but tests run it after they have.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
