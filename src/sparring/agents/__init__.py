"""All that playing needs: a network and a way of choosing."""
