"""The local web page on which a network is drawn, trained and watched."""
