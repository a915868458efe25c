"""What every other part needs: files, limits, the toolchain and processes."""
