"""The engine behind `relay-alter-layout` and `relay-convert-layout`."""
