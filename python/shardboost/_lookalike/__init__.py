"""What the look-alikes of LightGBM and XGBoost share."""
