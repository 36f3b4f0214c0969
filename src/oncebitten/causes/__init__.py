"""Known causes: failures whose cure is the same in every project. Pure and light."""
