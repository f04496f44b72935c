"""The studies that come with symlab. They use only its public names, as yours do."""
