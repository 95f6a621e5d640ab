"""Why a test failed: experiments gather facts, and rules judge them."""
