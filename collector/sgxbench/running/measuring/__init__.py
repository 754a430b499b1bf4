"""Carries out a plan, and stores and attests what it measures."""
