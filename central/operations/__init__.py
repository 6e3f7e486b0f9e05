"""What an operator can look up and do. The console, the API and the commands all call these."""
