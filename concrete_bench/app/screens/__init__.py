"""The app's Streamlit screens. All text from users reaches the page through ``show``.

A function named ``offer_*`` or ``choose_*`` draws controls, and one named ``show_*`` draws output.
"""
