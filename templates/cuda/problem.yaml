residuals: [elements]  # what problem.cu reports
